# frozen_string_literal: true

require "pf2c/rails/sql"

RSpec.describe "Taking the values out of SQL" do
  def scrub(sql, adapter) = Pf2c.const_get(:Sql).without_values(sql, adapter)

  {
    "SQLite" => {
      %(SELECT "t1".* FROM "t1" WHERE "t1"."a" = 'it''s' AND b > -1.5e+3 LIMIT ?1) =>
        %(SELECT "t1".* FROM "t1" WHERE "t1"."a" = ? AND b > ? LIMIT ?),
      %(UPDATE "t" SET "a" = ?, [b'] = x'ff', `c'` = "bob") => %(UPDATE "t" SET "a" = ?, [b'] = ?, `c'` = ?),
      %(SELECT 1 WHERE a IS DISTINCT FROM "bob") => "SELECT ? WHERE a IS DISTINCT FROM ?",
      %(SELECT a IS DISTINCT\n/**/ FROM "bob") => "SELECT a IS ?",
      %(UPDATE t SET "a" = ?, "b" = ? WHERE "bob" = ?) => %(UPDATE t SET "a" = ?, "b" = ? WHERE ? = ?),
      "SELECT :a, $b(') || 'bob'" => "SELECT ?",
      "SELECT a /* bob */, 'x'".encode("UTF-16LE") => "SELECT a , ?",
      "INSERT INTO t VALUES (1, 'a', TRUE), (2, 'b', FALSE)" => "INSERT INTO t VALUES (?)"
    },
    "PostgreSQL" => {
      %(SELECT "it's", $tag$ $$ ' $tag$::text, a$b$ FROM é2 WHERE id IN ($1, $2) AND n = 1_000) =>
        %(SELECT "it's", ?::text, a$b$ FROM é2 WHERE id IN (?) AND n = ?),
      "/*id='7'*/ SELECT U&'d\\0061t', a #> '{x}' -- it's\n  FROM t" => "SELECT ?, a #> ? FROM t",
      "SELECT $a$ x $A$ bob $a$, b" => "SELECT ?, b",
      "SELECT $表$bob$表$, 表".encode("Windows-31J") => "SELECT ?, 表",
      "SELECT $表$bob$表$".encode("Windows-31J").b => "SELECT $...",
      "SELECT E'a\\' b', c" => "SELECT ?",
      "SELECT a /* b /* c */ d */ FROM t" => "SELECT a"
    },
    "Mysql2" => {
      %(SELECT `t`.`a"` FROM `t` WHERE b = "bob" AND c = _utf8mb4'x' AND d = 0xFF # it's\nLIMIT 5) =>
        %(SELECT `t`.`a"` FROM `t` WHERE b = ? AND c = ? AND d = ? LIMIT ?),
      "SELECT a--'b\nc' FROM t" => "SELECT a--? FROM t",
      "SELECT a --\x7fbob\nFROM t" => "SELECT a FROM t",
      "SELECT a --\u00a0bob\nFROM t" => "SELECT a ?",
      "SELECT [it's], 'bob'" => "SELECT ?",
      "SELECT 'a¥' bob'" => "SELECT ?",
      "SELECT チ, 'bob', `a`".encode("Windows-31J") => "SELECT チ, ?, `a`"
    },
    "SQLServer" => { "SELECT [a] FROM t WHERE b = 7 AND c = N'x' AND d" => "SELECT [a] FROM t WHERE b = ? AND c = ?" },
    nil => { "SELECT \xff, 'a" => "SELECT..." }
  }.each do |adapter, cases|
    it "reads the spellings of #{adapter.inspect}" do
      expect(cases.keys.map { scrub(_1, adapter) }).to eq cases.values
    end
  end

  it "cuts a long statement, even inside a value" do
    expect(scrub("SELECT a, '#{"é" * 100_000}'", "SQLite")).to eq "SELECT a, ?..."
  end

  describe "in generated statements" do
    doubled = ->(quote) { ->(text) { "#{quote}#{text.gsub(quote, quote * 2)}#{quote}" } }
    escaped = ->(quote, prefix = "") { ->(text) { "#{prefix}#{quote}#{text.gsub(/['"\\]/) { "\\#{_1}" }}#{quote}" } }
    common = [doubled["'"], ->(_) { "-987654.5e-3" }, ->(_) { "0x987654" }, ->(_) { "x'987654'" },
              ->(text) { "/* #{text.delete("*")} */ 987654" }, ->(text) { "-- #{text.delete("\n\r")}\n987654" }]
    spellings = {
      "SQLite" => [*common, doubled['"']],
      "PostgreSQL" => [*common, escaped["'", "E"], escaped["'"], ->(text) { "$q$#{text}$q$" },
                       ->(text) { "$$#{text.delete("$")}$$" }, ->(text) { "/* /* */ #{text.delete("*")} */ 1" }],
      "Trilogy" => [*common, doubled['"'], escaped["'"], escaped['"'], escaped["'", "_binary"],
                    ->(text) { "# #{text.delete("\n")}\n1" }, ->(text) { "/*! #{escaped["'"][text]} */" }]
    }
    spellings["Unheard of"] = spellings.values.flatten
    pieces = ["'", '"', "`", "\\", "$", "$$", "--", "#", "/*", "*/", "\n", "\r", " ", ",", "]", "é", "\0", "SECRET",
              " SECRET "]

    spellings.each do |adapter, ways|
      it "leaves no value in those of #{adapter}" do
        random = Random.new(RSpec.configuration.seed)
        500.times do
          values = Array.new(3) { ways.sample(random:).call(Array.new(6) { pieces.sample(random:) }.join) }
          sql = format("SELECT a FROM t WHERE b = %s AND c IN (%s,%s)", *values)
          [sql, sql[0, random.rand(22..sql.size)]].each do |text|
            expect(scrub(text, adapter)).to match(/\ASELECT a FROM t WHERE(?!.*(?:SE|é|98))/m), text.inspect
          end
        end
      end
    end
  end
end
