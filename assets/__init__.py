"""The Dagster assets of a site: one module, and one Dagster step, for each stage.

    raw.py -> parsed.py -> ledger.py -> reports.py -> checks.py -> billing.py -> page.py

Read them in that order to follow a job from its line in a log to its charge. An asset has the name of its table.
`graph.py` lists the tables of each stage, and `refresh.py` builds them; neither knows of Dagster.

Paths in these docstrings are in the library, `corehours/`. A link there makes this folder `corehours.assets`.
"""
