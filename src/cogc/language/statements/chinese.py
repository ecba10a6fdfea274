"""Reads a Chinese sentence by its particles, modal verbs and subject."""

import re

from cogc.language.statements.grammar import NOTHING, Force, Form, StatementKind

_HAN = re.compile(r"[\u3400-\u9fff]")

_QUESTION = re.compile(r"[?？]|[吗呢么][。！]?$|什么|怎么|如何|为啥|哪[个些里儿]|是否|是不是|能不能|要不要|有没有|多少")
_UNREAL = re.compile(r"^(?:假如|假设|假装|想象|要是|比如|也许|如果我是)")
_HEARSAY = re.compile(r"[他她]们?说|据说|听说|写着")
_QUOTATION = re.compile(r"“[^“”]*+”|「[^「」]*+」|\"[^\"]*+\"")
_STANDING = re.compile(r"以后|今后|从现在[起开]|从今|每次|永远|始终|一律|总是要|任何时候|默认[用使]|统一|记住|千万")
_PASSING = re.compile(r"这次|这一次|暂时|今天|明天|昨天|刚才|先[别不]|报错|失败了|挂了")
_RULE = re.compile(
    r"禁止|严禁|不得(?!不)|不准|不许|不允许|必须|务必|只[能用准许]|不要(?!紧|担心|客气)|请勿|切勿|尽量"
    r"|(?:^|[，,请也都万])别(?![的人担客急])|都[要得]|[用以][^，。]{1,8}(?:回答|回复)"
)
_FORBIDS = re.compile(r"禁止|严禁|不得(?!不)|不要(?!紧|担心|客气)")
_PREFERENCE = re.compile(
    r"我们?[^，。]{0,4}(?:喜欢|讨厌|偏好|偏爱|习惯|倾向|不吃|不喝|受不了)(?![这那你])|我对[^，。]{1,12}过敏"
)
_DECISION = re.compile(r"决定|选定|敲定|改用|就用|迁移到了|换成了")
_FACT = re.compile(
    r"(?:我们|咱们|项目|团队|公司|[前后]端|服务|数据库|生产环境|线上)[^，。]{0,8}(?:用|基于|部署在|运行在|跑在|放在)"
    r"|我[^，。]{0,4}(?:住在|搬到|搬去|来自)|^我(?:是|叫)(?![说想不])|我在[^，。]{1,12}(?:工作|上班|上学)|^我们?的[^，。]{1,8}是"
)
_ASKS_TEXT = re.compile(r"^(?:请你?|帮我|给我|麻烦){0,3}(?:写|解释|总结|介绍|推荐|生成|列出|描述)")
_ASKS_WORK = re.compile(r"帮我|一下|^请?把")
_HANDS_OVER = re.compile(r"^(?:请你?|帮我|给我|麻烦){0,3}(?:翻译|润色|校对)|[这下][段篇面]")
_POINTS = re.compile(r"这个(?!项目)|那个|这些|那些|这样|它|上面")
_DECLARES: dict[StatementKind, re.Pattern[str]] = {"preference": _PREFERENCE, "decision": _DECISION, "fact": _FACT}

# English glosses of common Chinese words. With them, the English code can compare Chinese statements too.
_GLOSSES = {
    "不再": "no longer", "不要": "do not", "不能": "do not", "不许": "do not", "不准": "do not", "不可以": "do not",
    "禁止": "do not", "别": "do not", "不用": "do not use", "不": "do not", "可以": "you may", "必须": "must",
    "住在": "live in", "搬到": "moved to", "搬去": "moved to", "叫": "call me", "喜欢": "like", "讨厌": "hate",
    "改用": "switched to", "换成": "switched to", "改成": "is now", "使用": "use", "用": "use", "做": "for", "是": "is",
    "现在": "now", "以后": "from now on", "修改": "edit", "改": "edit", "动": "edit",
    "中文": "chinese", "英文": "english",
    "我姐姐": "my sister", "我妹妹": "my sister", "我哥哥": "my brother", "我弟弟": "my brother", "我妈妈": "my mother",
    "我爸爸": "my father", "我们": "we", "我": "i",
    "，": ",", "了": "", "的": "", "请": "", "都": "", "你": "",
}  # fmt: skip
_GLOSSED = re.compile("|".join(sorted(_GLOSSES, key=len, reverse=True)))


def is_chinese(sentence: str) -> bool:
    return not sentence.isascii() and len(_HAN.findall(sentence)) * 10 > len(sentence)


def glossed(sentence: str) -> str:
    return _GLOSSED.sub(lambda word: f" {_GLOSSES[word[0]]} ", sentence)


def words_for(english: str) -> str:
    """The Chinese words whose gloss is a phrase, such as "live in", that an English text contains."""
    return " ".join(word for word, gloss in _GLOSSES.items() if " " in gloss and gloss in english)


def binding(sentence: str) -> Force | None:
    return "forbids" if _FORBIDS.search(sentence) else "requires" if "必须" in sentence else None


def read(sentence: str) -> Form:
    text = _QUOTATION.sub("", sentence)
    if _UNREAL.search(text):
        return Form(asks="fiction")
    if _QUESTION.search(text) and not (_STANDING.search(text) and _RULE.search(text) and text[-1] not in "?？"):
        return Form(asks="answer")
    if _STANDING.search(text):
        return Form("rule", firm=True, marked=not _POINTS.search(text))
    if _PASSING.search(text) or _HEARSAY.search(text):
        return NOTHING
    if _HANDS_OVER.search(text):
        return Form(asks="material")
    asks = Form(asks="text" if _ASKS_TEXT.search(text) else "work" if _ASKS_WORK.search(text) else None)
    if _RULE.search(text):
        return asks._replace(kind="rule")
    kind = next((kind for kind, pattern in _DECLARES.items() if pattern.search(text)), None)
    is_firm = kind is not None and not asks.asks
    return asks._replace(kind=kind, firm=is_firm, marked=is_firm and not _POINTS.search(text))
