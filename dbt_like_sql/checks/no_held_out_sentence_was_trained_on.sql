-- Fails if a model was trained on a sentence, or a resampled copy of one, that it was then scored on.
with training_rows as (
    select experiment_id, protocol, fold, split, unnest(trained_on) as row_number
    from trials
)

select experiment_id, protocol, fold, split, sentence_id
from predictions
inner join (select distinct sentence_id, row_number from splits) using (sentence_id)
semi join training_rows using (experiment_id, protocol, fold, split, row_number)
