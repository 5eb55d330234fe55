-- Each row of `by_user`, with the flags of that user's use in `unmarked`. Storage has them for a whole group.
-- What an allocation covers ends when it runs out, so that is no bound, whichever way the use errs.
select
    by_user.*,
    bool_or(if(covers, too_low | too_high | estimated, estimated) & bits_of(unit) > 0) as is_estimate,
    bool_or(not covers and too_low & bits_of(unit) > 0) as is_undercounted,
    bool_or(not covers and too_high & bits_of(unit) > 0) as is_overcounted
from by_user
left join unmarked as used
    on (by_user.month, by_user.cluster, by_user.group_name) = (used.month, used.cluster, used.group_name)
    and (by_user.user_name is not distinct from used.user_name or used.tib_months is not null)
group by all
