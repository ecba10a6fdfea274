"""The function words of each language that Snowball can stem. They identify a language, and are not searched for."""

import re

# Chinese is searched as pairs of characters, and a pair that reaches into one of these words means nothing.
CHINESE_STOP_WORDS = re.compile("为?什么|多少|哪[里个些儿一]?|怎[么样]|如何|是否|[谁的是了吗呢]")

# English is in `words.STOP_WORDS`. If languages that share a script tie, the first one listed wins.
STOP_WORDS_OF = {
    "arabic": """في من على إلى عن مع أن إن أو ثم هو هي هم هذا هذه ذلك تلك الذي التي الذين ما ماذا متى أين كيف كم لماذا
        هل أي كان كانت يكون تم قد لا لم لن كل بعد قبل بين حتى عند عندما به بها له لها فيه فيها و""",
    "armenian": "և ու է են էր էին որ որը այս այդ այն մի ինչ ով երբ որտեղ ինչու ինչպես քանի համար հետ մեջ նա ես մենք չի",
    "basque": "eta da dira zen ziren du dute zuen ez bat hau hori baina edo ere zer nor noiz non nola zein zenbat dago",
    "catalan": """el la els les un una de del dels al als a en amb per i o que què qui quan on com quin quina quants és
        són va van ha han no es seu seva aquest aquesta més però hi ho l d""",
    "czech": """a i v ve na se si je jsou byl byla bylo byly že z ze s do o k od po pro za to ten ta jako ale nebo co
        kdo kdy kde jak proč kolik který která které jaký jaká jaké jsem jeho její při""",
    "danish": """og i at det den de en et er var har havde på til af for med som ikke der om fra blev kan skal jeg vi
        han hun hvad hvem hvornår hvor hvordan hvorfor hvilken hvilke eller men sig efter""",
    "dutch": """de het een en van in op te dat die dit deze is zijn was waren werd wordt heeft hebben voor met aan door
        bij uit naar om niet ook als er ik je hij zij we wat wie wanneer waar hoe waarom welke hoeveel of maar""",
    "esperanto": "la kaj de en al estas estis ke ne por kun sur el mi vi li ŝi ili tiu tio kiu kio kiam kie kiel kial",
    "estonian": "ja on oli ei et see ka kui või aga oma ta ma me nad mis mida kes millal kus kuidas miks mitu ning kas",
    "finnish": """ja on oli ovat olivat ei että se ne tämä hän minä me he kuin kun tai mutta myös joka jotka mikä mitä
        kuka milloin missä miten miksi kuinka monta minkä sen ole kanssa""",
    "french": """le la les l un une des de du d au aux à en dans sur par pour avec et ou mais que qu qui quoi quel
        quelle quels quelles quand où comment combien pourquoi est sont était été a ont il elle ils je nous vous ce
        cette ces se son sa ses ne pas plus y t""",
    "german": """der die das den dem des ein eine einen einem einer eines und oder aber in im an am auf aus bei mit nach
        von vom vor zu zum zur für über um durch als ist sind war waren wird werden wurde wurden hat haben hatte es er
        sie ich wir sich nicht auch dass was wer wen wem wann wo wie warum welche welcher welches welchen welchem
        viele""",
    "greek": """ο η το οι τα του της των τον την τους τις ένα μια και ή αλλά σε στο στη στην στον στα από για με να θα
        δεν που είναι ήταν έχει τι ποιος ποια ποιο πότε πού πώς γιατί πόσα πόσο""",
    "hindi": """का के की को में से पर ने और या है हैं था थे थी हो होता हुआ हुई किया गया गई यह वह ये वे इस उस एक भी नहीं
        लिए कि जो क्या कौन कब कहाँ कहां कैसे क्यों किस किसने कितने कितनी कितना""",
    "hungarian": """a az egy és vagy de hogy nem is van volt vannak meg el ez azt aki ami amely mi mit ki mikor hol
        hogyan miért hány melyik milyen mint csak már""",
    "indonesian": """yang dan di ke dari untuk dengan pada dalam oleh ini itu adalah tidak akan telah sudah atau juga
        sebagai saya kami mereka apa apakah siapa kapan mana bagaimana mengapa berapa""",
    "irish": "an na agus ar ag le do de i sa is tá bhí ní go sé sí mé siad seo sin cad cé cathain cá conas atá ach nó",
    "italian": """il lo la i gli le l un una di del dello della dei degli delle a al alla da dal in nel nella su con per
        e o ma che chi cosa quando dove come perché quale quali qual quanti quanto è sono era stato ha hanno non si""",
    "lithuanian": "ir yra buvo į iš su kad bet ar tai jis ji aš mes kas kada kur kaip kodėl kiek koks kokia kuris apie",
    "nepali": "र छ छन् हो थियो को का की मा ले लाई बाट यो त्यो पनि एक लागि के कहिले कहाँ कसरी किन कति कुन गरेको भएको",
    "norwegian": """og i å at det den de en et er var har hadde på til av for med som ikke om fra ble kan skal jeg vi
        han hun hva hvem når hvor hvordan hvorfor hvilken hvilke eller men seg etter""",
    "persian": "و در به از که را با این آن است بود شد می برای تا یک هم یا چه چی کی کجا چرا چگونه چند کدام آیا های ها",
    "polish": """i a w we na z ze do o od po za przez dla się jest są był była było były że to ten ta nie jak ale lub
        czy co kto kiedy gdzie dlaczego ile który która które jaki jaka jakie jego jej""",
    "portuguese": """o a os as um uma de do da dos das em no na nos nas ao à por pelo pela para com e ou mas que quem
        quando onde como qual quais quantos quanto é são foi foram era tem não se seu sua mais""",
    "romanian": """și şi în la de din pe cu pentru un o al a ai ale este sunt era fost au nu se să că sau dar ce cine
        când unde cum care câți câte cât lui""",
    "russian": """и а но или в во на с со к по из от до за о об у для при не что кто когда где как почему сколько какой
        какая какое какие каком какого каких какую каким чем кем это этот он она оно они я мы вы его её их был была было
        были есть бы ли же который которая которые также""",
    "serbian": """и у на је су био била било да се са за од до из не као али или шта ко када где како зашто колико који
        која које i u na je su bio bila da se sa za od iz ne kao ali ili šta ko kada gde kako zašto koliko koji koja""",
    "sesotho": "le ka ho ya ba ke ha sa tsa wa ena hore empa kapa eng mang neng kae jwang hobaneng bona rona",
    "spanish": """el la los las lo un una de del al a en con por para sobre entre y o pero que qué quién quiénes cuándo
        dónde cómo cuál cuáles cuántos cuántas cuánto es son fue fueron era está ha han no se su sus le más este
        esta""",
    "swedish": """och i att det den de en ett är var har hade på till av för med som inte om från blev kan ska jag vi
        han hon vad vem när hur varför vilken vilka vilket eller men sig efter""",
    "tamil": "ஒரு மற்றும் இந்த அந்த இது அது என்று என உள்ள உள்ளது அவர் நான் என்ன யார் எப்போது எங்கே எப்படி ஏன் எத்தனை எந்த",
    "turkish": """ve veya ile bir bu şu o da de için gibi ama çok daha en olan olarak ben biz mi mı mu mü ne nedir kim
        kimdir zaman nerede nasıl neden kaç hangi değil var""",
    "yiddish": "דער די דאס דעם און אין פון צו מיט אויף איז זענען געווען האט ניט ער זי איך וואס ווער ווען וואו ווי",
}
