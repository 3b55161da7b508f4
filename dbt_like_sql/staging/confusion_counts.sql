-- One row per experiment, protocol and speaker: how often, on test sentences, the speaker was true,
-- predicted, and both.
with occurrences as (
    select experiment_id, protocol, speaker, 1 as n_true, 0 as n_predicted, (speaker = predicted)::int as n_correct
    from predictions
    where split = 'test'
    union all
    select experiment_id, protocol, predicted, 0, 1, 0
    from predictions
    where split = 'test'
)

select
    experiment_id,
    protocol,
    speaker,
    sum(n_true)::bigint as n_true,
    sum(n_predicted)::bigint as n_predicted,
    sum(n_correct)::bigint as n_correct
from occurrences
group by experiment_id, protocol, speaker
