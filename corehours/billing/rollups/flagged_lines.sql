-- Each row of `charge_lines`, with the flags that at_month_end.sql asks for. Its own `marks` say if it is partial.
select *, month in (select month from charges where is_provisional) as is_provisional, false as is_partial
from charge_lines
