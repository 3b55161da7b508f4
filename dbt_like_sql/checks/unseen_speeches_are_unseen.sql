-- Fails if, under unseen_speech, a speech has sentences in two of a fold's training, validation and test sets.
select fold, group_id
from splits
inner join sentences using (sentence_id)
where protocol = 'unseen_speech' and group_id is not null
group by fold, group_id
having count(distinct split) > 1
