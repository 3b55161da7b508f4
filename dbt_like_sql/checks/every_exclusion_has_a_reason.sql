-- Fails if a sentence is excluded from modelling without a reason, or is modelled without being prose.
select sentence_id, kind, is_modelled, excluded_because
from sentences
where is_modelled != (excluded_because is null) or (is_modelled and not is_prose)
