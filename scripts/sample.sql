-- A small, made-up film rental shop. The same rows every time.
CREATE TABLE category (category_id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE);
CREATE TABLE film (
  film_id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  category_id INTEGER NOT NULL REFERENCES category (category_id),
  rating TEXT NOT NULL CHECK (rating IN ('G', 'PG', 'R')),
  length INTEGER, -- minutes
  rental_rate REAL NOT NULL DEFAULT 2.99
);
CREATE TABLE actor (actor_id INTEGER PRIMARY KEY, first_name TEXT NOT NULL, last_name TEXT NOT NULL);
CREATE TABLE film_actor (
  film_id INTEGER NOT NULL REFERENCES film (film_id),
  actor_id INTEGER NOT NULL REFERENCES actor (actor_id),
  PRIMARY KEY (film_id, actor_id)
);
CREATE TABLE customer (
  customer_id INTEGER PRIMARY KEY, name TEXT NOT NULL, city TEXT NOT NULL, email TEXT
);
CREATE TABLE rental (
  rental_id INTEGER PRIMARY KEY,
  film_id INTEGER NOT NULL REFERENCES film (film_id),
  customer_id INTEGER NOT NULL REFERENCES customer (customer_id),
  rented_at TEXT NOT NULL,
  amount REAL NOT NULL -- paid, in dollars
);
CREATE INDEX rental_film ON rental (film_id);
CREATE VIEW revenue_by_category AS
SELECT c.name AS category, round(sum(r.amount), 2) AS revenue
FROM rental r JOIN film f USING (film_id) JOIN category c USING (category_id) GROUP BY c.name;

INSERT INTO category (name)
VALUES ('Action'), ('Comedy'), ('Documentary'), ('Drama'), ('Horror'), ('Sci-Fi');

CREATE TEMP TABLE n AS
WITH RECURSIVE counted(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counted WHERE i < 3000)
SELECT i FROM counted;

INSERT INTO film
SELECT a.key * 10 + b.key + 1, a.value || ' ' || b.value, (a.key * 7 + b.key * b.key) % 6 + 1,
  CASE (a.key + b.key) % 3 WHEN 0 THEN 'G' WHEN 1 THEN 'PG' ELSE 'R' END,
  80 + (a.key * 37 + b.key * 11) % 70, 0.99 + (a.key + b.key * 2) % 3 * 2
FROM json_each('["Silent","Crimson","Last","Electric","Paper","Hidden"]') a,
  json_each('["Harbor","Orchard","Signal","Winter","Engine","Garden","Voyage","Mirror","Canyon","Parade"]') b;

INSERT INTO actor (first_name, last_name)
SELECT a.value, b.value
FROM json_each('["PENELOPE","OMAR","GRETA","KENJI","LUCIA"]') a,
  json_each('["STONE","RIVERS","FIELD","NORTH"]') b;

INSERT OR IGNORE INTO film_actor SELECT i % 60 + 1, (i * 7 + i / 60 * 3) % 20 + 1 FROM n WHERE i <= 180;

INSERT INTO customer
SELECT i, 'Customer ' || i,
  json_extract('["Lisbon","Osaka","Lethbridge","Nairobi","São Paulo"]', '$[' || (i % 5) || ']'),
  CASE WHEN i % 8 > 0 THEN 'customer' || i || '@example.com' END
FROM n WHERE i <= 80;

INSERT INTO rental
SELECT i, film_id, i * 31 % 80 + 1,
  datetime('2025-01-01', '+' || (i * 250 - i * i / 40) || ' minutes'), rental_rate
FROM n JOIN film ON film_id = i * i * 7919 % 10007 % 60 + 1;
