-- One row per experiment and protocol: accuracy and kappa on test sentences, pooled over folds.
select
    experiment_id,
    protocol,
    sum(n_true)::int as n_test,
    sum(n_correct) / n_test as accuracy,
    sum(n_true * n_predicted) / n_test / n_test as chance_accuracy,
    (accuracy - chance_accuracy) / nullif(1 - chance_accuracy, 0) as kappa
from staging.confusion_counts
group by experiment_id, protocol
