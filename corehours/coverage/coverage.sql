from covered_by_feeds order by all
