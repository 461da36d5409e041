/*
 * The keys and relationships of Defog's databases, most of which declare none. They were read off
 * the schemas and are model-labelled. Each table is `name key,key column>table …`. Where the key is
 * left out it is the catalog's, or else all the columns.
 */
export const KEYS = {
  academic: `author aid oid>organization; cite - cited>publication citing>publication; conference cid;
    domain did; domain_author - aid>author did>domain; domain_conference - cid>conference did>domain;
    domain_journal - did>domain jid>journal; domain_keyword - did>domain kid>keyword; journal jid;
    domain_publication - did>domain pid>publication; keyword kid; organization oid;
    publication pid cid>conference jid>journal; publication_keyword - pid>publication kid>keyword;
    writes - aid>author pid>publication`,
  advising: `area - course_id>course; course course_id; instructor instructor_id; program program_id;
    comment_instructor instructor_id,student_id instructor_id>instructor student_id>student;
    course_offering offering_id course_id>course semester>semester; semester semester_id;
    course_prerequisite - pre_course_id>course course_id>course;
    course_tags_count course_id course_id>course; student student_id program_id>program;
    offering_instructor offering_instructor_id offering_id>course_offering instructor_id>instructor;
    program_course program_id,course_id program_id>program course_id>course;
    program_requirement program_id,category program_id>program;
    student_record student_id,course_id,semester student_id>student course_id>course
    semester>semester offering_id>course_offering`,
  atis: `aircraft aircraft_code; airline airline_code; airport airport_code state_code>state;
    airport_service city_code,airport_code city_code>city airport_code>airport;
    city city_code state_code>state; state state_code; month month_number;
    fare fare_id from_airport>airport to_airport>airport fare_airline>airline;
    flight flight_id from_airport>airport to_airport>airport airline_code>airline;
    flight_fare - flight_id>flight fare_id>fare; flight_leg - flight_id>flight;
    flight_stop flight_id,stop_number flight_id>flight stop_airport>airport;
    food_service meal_code,meal_number,compartment; ground_service - city_code>city airport_code>airport`,
  broker: `sbdailyprice sbdptickerid,sbdpdate sbdptickerid>sbticker;
    sbtransaction - sbtxcustid>sbcustomer sbtxtickerid>sbticker`,
  ewallet: `wallet_transactions_daily - sender_id>users sender_id>merchants receiver_id>users
    receiver_id>merchants coupon_id>coupons; user_setting_snapshot - user_id>users;
    wallet_user_balance_daily user_id,updated_at user_id>users;
    wallet_merchant_balance_daily merchant_id,updated_at merchant_id>merchants;
    user_sessions user_id,session_start_ts user_id>users`,
  geography: `state state_name; border_info - state_name>state border>state;
    city city_name,state_name state_name>state; highlow state_name state_name>state;
    lake lake_name,state_name state_name>state; mountain mountain_name state_name>state; river river_name`,
  restaurants: `geographic city_name; restaurant id city_name>geographic;
    location restaurant_id restaurant_id>restaurant city_name>geographic`,
  scholar: `author authorid; cite - citingpaperid>paper citedpaperid>paper; dataset datasetid;
    field fieldid; journal journalid; keyphrase keyphraseid; venue venueid;
    paper paperid venueid>venue journalid>journal; paperdataset - paperid>paper datasetid>dataset;
    paperfield - fieldid>field paperid>paper; paperkeyphrase - paperid>paper keyphraseid>keyphrase;
    writes - paperid>paper authorid>author`,
  yelp: `business business_id; users user_id; category id business_id>business;
    checkin cid business_id>business; neighbourhood id business_id>business;
    review rid business_id>business user_id>users; tip tip_id business_id>business user_id>users`,
};
