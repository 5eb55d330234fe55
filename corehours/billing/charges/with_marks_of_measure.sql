-- Each line, whose `quantity` takes the marks of its measure. It is a lower bound too if its row of `charges` is partial.
select lines.* replace (
    case when measure is not null then concat_ws(
        ' ',
        -- Owners without a limit make a quota a lower bound, but not the quota that is billed.
        regexp_replace(marks, '\b' || replace(measure, 'quota_', '') || '\b', 'quantity', 'g'),
        if(is_partial, 'quantity≥', null)
    ) when for_kind = 'allowance' then marks end as marks
)
from with_marks_of_use as lines
left join (select distinct month, for_month, cluster, group_name, is_partial from charges where is_partial)
    using (month, for_month, cluster, group_name)
