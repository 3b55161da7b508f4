-- The possible announcements of speech $1 whose news score is at least $2, with their amounts.
select
    sentence_id,
    sentences.speaker,
    sentences.said_on,
    coalesce(commitments.text, sentences.text) as text,
    context,
    commitments.sentence_id is not null as is_commitment,
    deadline,
    coalesce(commitments.news_score, announcement_candidates.news_score) as news_score,
    (select coalesce(list(text), []) from figures where sentence_id = sentences.sentence_id) as amounts
from sentences
left join commitments using (sentence_id)
left join announcement_candidates using (sentence_id)
where sentences.speech_id = $1 and coalesce(commitments.news_score, announcement_candidates.news_score) >= $2
    -- Only a commitment is quoted from an imported row, which may have several sentences.
    and (commitments.sentence_id is not null or (select speaker from speeches where speech_id = $1) is not null)
order by coalesce(commitments.news_score, announcement_candidates.news_score) desc, position
