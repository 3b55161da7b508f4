-- The sentences whose ids are in the space-separated string $1, and whether each is about policy.
select
    sentence_id,
    text,
    sentence_id in (
        select sentence_id from commitments
        union all
        select sentence_id from figures
        union all
        select unnest(sentence_ids) from topic_airtime where method = 'named'
    ) as is_about_policy
from sentences
where sentence_id in (select unnest(string_split($1, ' ')))
