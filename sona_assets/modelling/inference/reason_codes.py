"""The reason codes of a prediction that is not confident, and their messages."""

TOO_SHORT = "too_short"
ANOTHER_LANGUAGE = "another_language"
UNLIKE_ANY_SPEAKER = "unlike_any_speaker"
TOO_CLOSE = "too_close"
REPORTED_SPEECH = "reported_speech"
SAID_BY_ANOTHER = "said_by_another"
ABSTENTION_MESSAGES = {
    TOO_SHORT: "it is too short to judge",
    ANOTHER_LANGUAGE: "it seems to be in another language",
    UNLIKE_ANY_SPEAKER: "it is not close enough to any speaker whom the model knows",
    TOO_CLOSE: "it is too close to call with confidence",
    REPORTED_SPEECH: "it reports what someone said, so its style is the reporter's",
    SAID_BY_ANOTHER: "the stored speeches have it from someone else",
}
