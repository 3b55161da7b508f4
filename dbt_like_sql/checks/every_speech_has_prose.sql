-- Fails if a speech has no date, or no sentence of prose.
select speech_id, source
from speeches
where delivered_on is null
    or speech_id not in (select speech_id from sentences where is_prose)
