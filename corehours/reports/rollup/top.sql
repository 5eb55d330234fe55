-- Each row of `in_periods`, where all but the largest of each period in `figures` get one breakdown.
-- It takes the place of `placed`, so that those are added up afresh.
create table leaders as
select period as led_in, breakdown as leader
from figures
qualify row_number() over (partition by period order by {{ measure }} desc nulls last, breakdown) <= getvariable('top');

select in_periods.* replace (
    case
        when led_in is not null then breakdown
        else {is_rest: true, {% for each in shown %} {{ each.field }}: getvariable('rest'), {% endfor %}}
    end as breakdown
)
from in_periods
left join leaders on period = led_in and breakdown is not distinct from leader
where getvariable('group_name') is null or group_name = getvariable('group_name')
