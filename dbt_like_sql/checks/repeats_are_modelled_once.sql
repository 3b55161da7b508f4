-- Fails if a text is modelled twice, which could put it on both sides of a split.
select lower(text) as text
from sentences
where is_modelled
group by lower(text)
having count(*) > 1
