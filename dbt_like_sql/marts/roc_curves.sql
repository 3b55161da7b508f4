-- One row per point of each experiment's ROC curve for each speaker: the folds' mean false positive rate
-- at each of 51 true positive rates. A fold counts if it has sentences by the speaker and by others.
with steps as (
    select
        *,
        unnest(range(
            if(positives_above = 0, 0, 50 * positives_above // total_positives + 1),
            50 * (positives_above + n_positive) // total_positives + 1
        )) / 50 as true_positive_rate
    from staging.roc_points
    where total_negatives is not null
)

select
    experiment_id,
    protocol,
    speaker,
    -- Sentences with equal probabilities form a straight segment.
    round(avg(
        (negatives_above + n_negative * (true_positive_rate * total_positives - positives_above) / n_positive)
        / total_negatives
    ), 9) as false_positive_rate,
    true_positive_rate
from steps
group by experiment_id, protocol, speaker, true_positive_rate
order by experiment_id, protocol, speaker, true_positive_rate
