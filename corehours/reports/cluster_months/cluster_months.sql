from states order by all
