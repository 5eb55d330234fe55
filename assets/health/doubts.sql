-- Problems that move a figure, by the way in which they do.
select
    cluster,
    month,
    case
        when severity = 'rejected' then 'rejected'
        when regexp_matches(message, '^the total of .* (was reset|jumped|fell)') then 'reset'
        when contains(message, '--truncate') then 'truncated'
        when regexp_matches(message, 'are not counted|no hours$|may be low|count only if') then 'lost'
        when regexp_matches(message, 'no GPU-hours') then 'lost_gpus'
        when contains(message, 'both are counted') then 'doubled'
        when regexp_matches(message, 'may be too many|charged to its end') then 'overcharged'
    end as kind,
    count(*) as count,
    bool_and(is_acknowledged) as is_acknowledged
from problems
where kind is not null
group by all
order by all
