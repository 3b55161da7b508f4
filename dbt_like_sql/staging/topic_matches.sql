-- One row per sentence and named topic that it is about. A topic's score is its weight in the sentence,
-- plus a quarter of its weight, capped at 5, in each of the three sentences on either side. It must be at
-- least 5, and at least half of the sentence's highest score.
-- A topic without weak terms, such as a user's, applies to exactly the sentences that have one of its terms.
with prose as (
    select
        sentence_id,
        sequence,
        -- An imported row has no neighbours: its `group_id` is not its batch's `speech_id`.
        if(group_id = prose_tokens.speech_id, group_id, sentence_id) as context_id,
        row_number() over (partition by context_id order by prose_tokens.position) as sentence_index
    from staging.prose_tokens
    inner join sentences using (sentence_id)
),

evidence as (
    select *, topic in (select topic from word_lists where list = 'weak') as is_scored
    from staging.topic_evidence
    inner join prose using (sentence_id)
),

contributions as (
    select
        context_id,
        sentence_index + distance as sentence_index,
        topic,
        if(distance = 0, weight, least(weight, 5) / 4) as contribution
    from evidence
    cross join (select unnest(generate_series(-3, 3)) as distance)
    where is_scored
),

scores as (
    select topic, sentence_id, sequence, sum(contribution) as score
    from contributions
    inner join prose using (context_id, sentence_index)
    group by topic, sentence_id, sequence
)

select topic, sentence_id, sequence
from scores
qualify score >= greatest(5, max(score) over (partition by sentence_id) / 2)
union all
select topic, sentence_id, sequence from evidence where not is_scored
