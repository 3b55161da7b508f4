-- One row per experiment, protocol and confidence decile: the accuracy of those predictions.
-- For the champion, under the protocol that selected it, the confidence is the calibrated one that is served.
with test_predictions as (
    select
        experiment_id,
        protocol,
        speaker = predicted as is_correct,
        case
            when inverse_temperature is null then confidence
            else 1 / list_sum([(greatest(p, 1e-9) / confidence) ^ inverse_temperature for p in probabilities])
        end as served_confidence
    from predictions
    left join served using (experiment_id, protocol)
    where split = 'test'
)

select
    experiment_id,
    protocol,
    round(avg(served_confidence), 9) as confidence,
    avg(is_correct::int) as accuracy,
    count(*) as n_sentences
from test_predictions
group by experiment_id, protocol, least(9, floor(10 * served_confidence))
order by experiment_id, protocol, confidence
