-- The rows of `in_periods` that a report adds up: all of them, or one group's if `group_name` is set.
from in_periods where getvariable('group_name') is null or group_name = getvariable('group_name')
