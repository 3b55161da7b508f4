-- One row per experiment and protocol, strictest protocol first, ranked by validation macro-F1.
with experiments as (
    select experiment_id, features, resampling, model, protocol, round(sum(seconds), 3) as seconds
    from trials
    group by experiment_id, features, resampling, model, protocol
),

averages as (
    select experiment_id, protocol, round(avg(f1), 12) as macro_f1, round(avg(roc_auc), 9) as test_roc_auc
    from speaker_scores
    group by experiment_id, protocol
),

losses as (
    select
        experiment_id,
        protocol,
        round(weighted_avg(-ln(greatest(probability, 2 ^ -52)), n_positive), 9) as test_log_loss
    from staging.roc_points
    group by experiment_id, protocol
)

select
    rank::int as rank,
    experiment_id,
    features,
    resampling,
    model,
    protocol,
    validation_macro_f1,
    accuracy as test_accuracy,
    test_accuracy_low,
    test_accuracy_high,
    macro_f1 as test_macro_f1,
    test_macro_f1_low,
    test_macro_f1_high,
    kappa as test_kappa,
    test_roc_auc,
    test_log_loss,
    n_test,
    seconds,
    gap_to_leader_low <= 0 as is_tied_with_leader,
    experiment_id = first(experiment_id) over (order by features = 'outside', protocol_order, rank) as is_champion,
    grids,
    features = 'outside' as is_outside,
    gap_to_leader_low,
    gap_to_leader_high
from experiments
inner join rankings using (experiment_id, protocol)
inner join staging.scores using (experiment_id, protocol)
inner join averages using (experiment_id, protocol)
inner join losses using (experiment_id, protocol)
order by protocol_order, rank
