"""What a site must tell the formats, since their records do not. Each is a key of a cluster's configuration."""

from typing import Literal

from pydantic import BaseModel

# What a requested amount is for. A task and a slot are the same here; schedulers differ in the word.
Per = Literal["slot", "task", "host", "job"]


class ReaderSettings(BaseModel):
    """A format's SQL finds these in the view `reader_settings`, by `cluster`. None is the scheduler's own default."""

    gpu_resource: str = "gpu"
    gpu_type_resource: str = "gpu_type"
    gpus_per: Per | None = None
    memory_resource: str | None = None
    memory_per: Per | None = None
    memory_unit: Literal["KB", "MB", "GB", "TB"] = "MB"
