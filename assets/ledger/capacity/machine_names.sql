-- From `c[08-10],g2.example.org`, each machine by the name that logs and snapshots have in common: c08, c09, c10 and g2.
create or replace macro machine_name(host) as lower(split_part(host, '.', 1));
create or replace macro numbers_in(ranges) as flatten([
    [
        lpad(number::varchar, greatest(len(split(part, '-')[1]), len(number::varchar))::integer, '0')
        for number in range(split(part, '-')[1]::bigint, split(part, '-')[-1]::bigint + 1)
    ]
    for part in regexp_extract_all(ranges, '\b\d{1,6}(?:-\d{1,6})?\b')
]);
create or replace macro machines_in(hosts) as flatten([
    case when contains(item, '[')
        then [
            machine_name(split_part(item, '[', 1) || number || split_part(item, ']', 2))
            for number in numbers_in(regexp_extract(item, '\[(.*?)\]', 1))
        ]
        else [machine_name(item)]
    end
    for item in regexp_extract_all(hosts, '(?:[^,\[]|\[[^\]]*\])+')
]);
