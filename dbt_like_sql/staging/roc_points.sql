-- One row per experiment, protocol, fold, speaker and probability given to a test sentence of theirs:
-- the counts at that threshold. Each fold has its own model, so probabilities are ranked only within a fold.
with labels as (
    select list(speaker order by label_position) as names
    from speakers
    where label_position is not null
),

pairs as (
    select
        experiment_id,
        protocol,
        fold,
        speaker as true_speaker,
        unnest(labels.names) as candidate,
        unnest(probabilities) as probability
    from predictions, labels
    where split = 'test'
),

thresholds as (
    select
        experiment_id,
        protocol,
        fold,
        candidate as speaker,
        probability,
        count(*) filter (true_speaker = candidate) as n_positive,
        count(*) filter (true_speaker != candidate) as n_negative
    from pairs
    group by experiment_id, protocol, fold, candidate, probability
),

cumulative as (
    select
        *,
        (sum(n_positive) over descending - n_positive)::bigint as positives_above,
        (sum(n_negative) over descending - n_negative)::bigint as negatives_above
    from thresholds
    window descending as (
        partition by experiment_id, protocol, fold, speaker order by probability desc rows unbounded preceding
    )
),

totals as (
    select
        experiment_id,
        protocol,
        fold,
        speaker,
        sum(n_positive)::bigint as total_positives,
        nullif(sum(n_negative), 0)::bigint as total_negatives
    from thresholds
    group by experiment_id, protocol, fold, speaker
)

select *
from cumulative
inner join totals using (experiment_id, protocol, fold, speaker)
where n_positive > 0
