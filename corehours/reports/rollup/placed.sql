from in_periods where getvariable('group_name') is null or group_name = getvariable('group_name')
