-- Takes the place of `placed`: all but the largest of each period get one heading, and are added up afresh.
create table leaders as
select period as led_in, heading as leader
from figures
qualify row_number() over (partition by period order by {{ measure }} desc nulls last, heading) <= getvariable('top');

select in_periods.* replace (
    case
        when led_in is not null then heading
        else {is_rest: true, {% for each in shown %} {{ each.field }}: getvariable('rest'), {% endfor %}}
    end as heading
)
from in_periods
left join leaders on period = led_in and heading is not distinct from leader
where getvariable('group_name') is null or group_name = getvariable('group_name')
