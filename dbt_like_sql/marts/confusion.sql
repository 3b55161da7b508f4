-- One row per experiment, protocol, true speaker and predicted speaker, on test sentences.
select
    experiment_id,
    protocol,
    speaker,
    predicted,
    count(*) as n_sentences,
    count(*) / sum(count(*)) over (partition by experiment_id, protocol, speaker) as share
from predictions
where split = 'test'
group by experiment_id, protocol, speaker, predicted
order by experiment_id, protocol, speaker, predicted
