-- One row per sentence that may be an announcement: a commitment, or a weaker statement of a plan or a decision.
select sentence_id, speech_id, news_score
from thread_links
inner join sentences using (sentence_id)
where link_rank = 1 and news_score is not null
order by sentence_id
