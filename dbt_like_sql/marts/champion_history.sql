-- One row per published run: its champion, with the scores under the strictest protocol.
select * exclude (rank, is_champion, protocol_order)
from staging.leaderboards
where is_champion
qualify row_number() over (partition by run_id order by protocol_order) = 1
order by ran_at
