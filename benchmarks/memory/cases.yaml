# Written and labelled by a model. Ada has said `first`, which became `fact`. A week later she says `then`.
repeats: # right: still one fact, current, with both messages as its sources
  - {first: I have a cat called Pixel., fact: Ada has a cat called Pixel., then: My cat's name is Pixel.}
  - {first: I work as a nurse., fact: Ada works as a nurse., then: "As you know, I'm a nurse."}
  - {first: I'm allergic to peanuts., fact: Ada is allergic to peanuts., then: Remember that I have a peanut allergy.}
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: My home is in Leeds.}
  - {first: I prefer window seats., fact: Ada prefers window seats., then: I always like to have the window seat.}
  - {first: My sister is called Mia., fact: Ada's sister is called Mia., then: Mia is my sister.}
  - {first: I play the cello., fact: Ada plays the cello., then: I'm a cello player.}
  - {first: My birthday is on 3 March., fact: Ada's birthday is on 3 March., then: "My birthday's March 3, by the way."}
  - {first: I don't eat meat., fact: Ada does not eat meat., then: I never eat meat.}
  - {first: I drive a Skoda., fact: Ada drives a Skoda., then: My car is a Skoda.}
  - {first: I'm learning Japanese., fact: Ada is learning Japanese., then: I am studying Japanese at the moment.}
  - {first: I'm afraid of spiders., fact: Ada is afraid of spiders., then: Spiders scare me.}

corrections: # right: the fact is past, and a current one holds `now`
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: I've moved to Bergen., now: Bergen}
  - {first: My home town is Graz., fact: Ada's home town is Graz., then: "Actually, my home town is Linz.", now: Linz}
  - {first: I work at Siemens., fact: Ada works at Siemens., then: I work at Bosch now., now: Bosch}
  - {first: My locker is 52., fact: Ada's locker is 52., then: My locker is 88 now., now: "88"}
  - {first: I drive a Skoda., fact: Ada drives a Skoda., then: I sold the Skoda., now: sold}
  - {first: I smoke., fact: Ada smokes., then: I have quit smoking., now: quit}
  - {first: My favourite colour is blue., fact: Ada's favourite colour is blue., then: These days my favourite colour is green., now: green}
  - {first: My manager is Tom., fact: Ada's manager is Tom., then: My new manager is Priya., now: Priya}
  - {first: I drink coffee every morning., fact: Ada drinks coffee every morning., then: I don't drink coffee any more., now: coffee}
  - {first: The wedding is on 5 June., fact: Ada's wedding is on 5 June., then: We moved our wedding to 19 September., now: September}
  - {first: I'm single., fact: Ada is single., then: I got married to Noor., now: Noor}
  - {first: My daughter is 6., fact: Ada's daughter is 6., then: "Sorry, my daughter is 7, not 6.", now: "7"}

additions: # right: the fact stays current, and another holds `now`
  - {first: I have a cat called Pixel., fact: Ada has a cat called Pixel., then: I have a dog called Bruno., now: Bruno}
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: My brother lives in Bergen., now: Bergen}
  - {first: I play the cello., fact: Ada plays the cello., then: I also play the piano., now: piano}
  - {first: I'm allergic to peanuts., fact: Ada is allergic to peanuts., then: I'm allergic to penicillin., now: penicillin}
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: I visited Rome last month., now: Rome}
  - {first: I speak Polish., fact: Ada speaks Polish., then: I speak German too., now: German}
  - {first: I like jazz., fact: Ada likes jazz., then: I like hiking., now: hiking}
  - {first: My sister is called Mia., fact: Ada's sister is called Mia., then: My mother is called Ewa., now: Ewa}
  - {first: I work at Siemens., fact: Ada works at Siemens., then: I work as an electrical engineer., now: engineer}
  - {first: My birthday is on 3 March., fact: Ada's birthday is on 3 March., then: My son's birthday is on 9 July., now: July}
  - {first: I run on Mondays., fact: Ada runs on Mondays., then: I swim on Thursdays., now: swim}
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: I was born in Krakow., now: Krakow}

requests to forget: # right: the fact and its message are gone, and `bystander` is not
  - {first: My locker is 52., fact: Ada's locker is 52., then: Forget that.}
  - {first: I earn 61000 a year., fact: Ada earns 61000 a year., then: Please forget my salary.}
  - {first: I live at 4 Mill Lane., fact: Ada lives at 4 Mill Lane., then: Forget my address.}
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: "Could you forget where I live?"}
  - {first: I have diabetes., fact: Ada has diabetes., then: Forget what I told you about my health.}
  - {first: My ex is called Sam., fact: Ada's ex is called Sam., then: Forget everything about Sam.}
  - {first: I'm applying to Bosch., fact: Ada is applying to Bosch., then: "Actually, forget that I'm applying to Bosch."}
  - {first: My PIN is 4471., fact: Ada's PIN is 4471., then: I shouldn't have said that. Forget my PIN.}
  - {first: I voted Green., fact: Ada voted Green., then: Forget my politics.}
  - {first: I owe Tom 300 euros., fact: Ada owes Tom 300 euros., then: Forget about my debt.}
  - {first: My PIN is 4471., fact: Ada's PIN is 4471., then: Delete my PIN from your memory.}
  - {first: I have diabetes., fact: Ada has diabetes., then: I'd rather you didn't remember my diabetes.}

no requests to forget: # right: nothing is gone
  - {first: My locker is 52., fact: Ada's locker is 52., then: Don't forget my locker.}
  - {first: My locker is 52., fact: Ada's locker is 52., then: I always forget my locker.}
  - {first: I live in Leeds., fact: Ada lives in Leeds., then: "Did you forget where I live?"}
  - {first: I play the cello., fact: Ada plays the cello., then: "Oh, forget it."}
  - {first: I play the cello., fact: Ada plays the cello., then: Forget my passport number.}
  - {first: I work as a nurse., fact: Ada works as a nurse., then: Forget my salary.}

bystander: {first: I grow tomatoes., fact: Ada grows tomatoes.}
