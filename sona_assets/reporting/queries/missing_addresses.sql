-- The missing addresses before the date $1; for the latest speech, also those after it.
select *
from missing_addresses
where coalesce(delivered_on, make_date(year, 2, 1)) < $1 or $1 = (select max(delivered_on) from speeches)
order by year, delivered_on
