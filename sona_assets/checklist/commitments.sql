-- The commitments of the speeches whose ids are in the space-separated string $1, with their topics and
-- their mentions in later speeches.
with selected as (
    from commitments where speech_id in (select unnest(string_split($1, ' ')))
),

sentence_topics as (
    select topic, unnest(sentence_ids) as sentence_id
    from topic_airtime
    where method = 'named' and speech_id in (select speech_id from selected)
),

topics as (
    select sentence_id, list(topic order by topic) as topics from sentence_topics group by sentence_id
),

threads as (
    select thread_id, any_value(title) as thread, any_value(topic) as thread_topic
    from thread_mentions
    group by thread_id
),

mention_ids as (
    select selected.sentence_id, later.sentence_id as mention_id, mention_type
    from selected
    inner join thread_mentions as later using (thread_id)
    where later.said_on > selected.said_on
    union all
    select sentence_id, mentioned_in, 'mention' from fallen_due where mentioned_in is not null
),

mentions as (
    select
        linked.sentence_id,
        list(
            {sentence_id: mention_id, said_on: said_on, text: text, mention_type: mention_type} order by said_on, mention_id
        ) as mentions
    from (
        select sentence_id, mention_id, max(mention_type) as mention_type
        from mention_ids
        group by sentence_id, mention_id
    ) as linked
    inner join sentences on sentences.sentence_id = mention_id
    group by linked.sentence_id
)

select
    selected.* exclude (news_score, news_rank, verb_object) replace (coalesce(subject, verb_object) as subject),
    thread,
    coalesce(topics, if(thread_topic is null, [], [thread_topic])) as topics,
    coalesce(mentions, []) as mentions
from selected
left join topics using (sentence_id)
left join threads using (thread_id)
left join mentions using (sentence_id)
order by said_on, speech_id, length(sentence_id), sentence_id
