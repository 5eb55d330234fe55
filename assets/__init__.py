"""The Dagster assets of a site: one module, and one Dagster step, for each stage.

    raw.py -> parsed.py -> ledger.py -> reports.py -> checks.py -> billing.py -> page.py

Read them in that order to follow a job from its line in a log to its charge. An asset has the name of its table. Each
step calls `corehours.refresh`, which knows nothing of Dagster, and then tells Dagster what was built.
"""
