-- One row per twentieth of a speech and speaker: the share of its sentences that a model trained only on
-- earlier speeches attributes to that speaker.
with segmented as (
    select
        speech_id,
        position,
        sounds_like,
        ntile(20) over (partition by speech_id order by position) as segment
    from attributions
    inner join sentences using (sentence_id)
)

select
    speech_id,
    min(min(position)) over segments as first_position,
    max(max(position)) over segments as last_position,
    sounds_like,
    count(*) as n_sentences,
    count(*) / sum(count(*)) over segments as share
from segmented
group by speech_id, segment, sounds_like
window segments as (partition by speech_id, segment)
order by speech_id, first_position, sounds_like
