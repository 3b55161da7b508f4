-- One row per sentence of prose and named topic that it is about.
select sentence_id, topic from staging.topic_matches order by sentence_id, topic
