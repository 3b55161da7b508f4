-- One row per experiment, protocol and speaker: precision, recall and ROC AUC on test sentences.
with fold_areas as (
    select
        experiment_id,
        protocol,
        speaker,
        1 - sum(n_positive * (negatives_above + n_negative / 2)) / total_positives / total_negatives as area
    from staging.roc_points
    group by experiment_id, protocol, speaker, fold, total_positives, total_negatives
),

areas as (
    select experiment_id, protocol, speaker, round(avg(area), 10) as roc_auc
    from fold_areas
    group by experiment_id, protocol, speaker
)

select
    experiment_id,
    protocol,
    speaker,
    n_true::int as n_test,
    coalesce(n_correct / nullif(n_predicted, 0), 0) as "precision",
    n_correct / nullif(n_true, 0) as recall,
    2 * n_correct / (n_true + n_predicted) as f1,
    roc_auc
from staging.confusion_counts
left join areas using (experiment_id, protocol, speaker)
order by experiment_id, protocol, speaker
