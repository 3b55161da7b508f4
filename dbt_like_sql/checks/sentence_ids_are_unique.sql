-- Fails if two sentences have the same id.
select sentence_id
from sentences
group by sentence_id
having count(*) > 1
