-- The leaderboards of all published runs, including this one: one row per run, experiment and protocol.
select * exclude (protocol_order)
from staging.leaderboards
order by ran_at, protocol, rank
