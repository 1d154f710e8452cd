# frozen_string_literal: true

# Fails if a secret outlives the scrubbing of a statement that a real server takes, or of any start of one.
require "pf2c/rails/sql"
require_relative "servers"
require_relative "statements"

SEED = Integer(ENV.fetch("SEED", 1))
COUNT = Integer(ENV.fetch("COUNT", 20_000))
SHOWN = 3

def scrub(sql, session) = Pf2c.const_get(:Sql).without_values(sql, session.adapter)

# A program's string is in UTF-8, which the driver converts; or in the connection's encoding; or is those bytes.
def spellings(text, session)
  encoded = text.encode(session.encoding)
  session.adapter == "SQLite" ? [text, encoded].uniq : [text, encoded, encoded.b].uniq
rescue EncodingError
  []
end

def leaks?(sql, session)
  (1..sql.bytesize).any? { SqlStatements::SECRET.match?(scrub(sql.byteslice(0, _1), session).delete("\0")) }
end

def taken_by(session, statements)
  texts = Array.new(COUNT) { statements.next }.grep(SqlStatements::SECRET)
  texts.flat_map { spellings(_1, session) }.select { session.takes?(_1) }
end

def check(session, taken)
  leaks = taken.select { leaks?(_1, session) }
  whole = taken.count { scrub(_1, session).end_with?(") FROM t") }
  puts "#{session.adapter} #{session.encoding} #{session.settings}: #{taken.size} taken, #{whole} read to their end, " \
       "#{leaks.size} leak"
  leaks.min_by(SHOWN, &:bytesize).each { puts "  #{_1.dump} (#{_1.encoding}) => #{scrub(_1, session).dump}" }
  abort "the server took no statement" if taken.empty?
  [taken.size, leaks.size]
end

statements = SqlStatements.new(Random.new(SEED))
results = []
SqlServers.each_session(SqlStatements::COLUMNS) { results << check(_1, taken_by(_1, statements)) }
taken, leaks = results.transpose.map(&:sum)
puts "Seed #{SEED}: #{leaks} of #{taken} statements leak"
exit leaks.zero?
