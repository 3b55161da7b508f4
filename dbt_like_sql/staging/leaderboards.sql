-- The union of this run's leaderboard and `past_leaderboards`, in the columns that the history stores.
select * from past_leaderboards
union all by name
select
    run_id,
    ran_at,
    grid,
    corpus_version,
    protocol,
    leaderboard.rank,
    experiment_id,
    leaderboard.validation_macro_f1,
    test_accuracy,
    test_macro_f1,
    is_champion,
    protocol_order
from leaderboard
inner join rankings using (experiment_id, protocol)
cross join this_run
