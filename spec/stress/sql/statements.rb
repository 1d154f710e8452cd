# frozen_string_literal: true

# Makes statements of every dialect at once, with nothing escaped, and leaves it to a server to say which are valid.
#
# The secrets are a word that names nothing, and a run of digits. They stand only inside one pair of brackets, where SQL
# has no aliases. So if a server takes a statement, it has read each secret in a literal, a comment or a parameter.
class SqlStatements
  SECRET = /zq|10110/i
  # In Shift JIS, GBK or Big5, the second byte of each of these is a backslash, a backtick, a bracket or another sign.
  WIDE = %w[表 ソ チ ゼ ゾ ァ ポ 乗 乣 乕 功 亡 一].freeze
  COLUMNS = ["a", "it's", 'b"', "c`", "d\\", "e--", "f/*", "g#", "$a$", "h$a$", "é", "true$", *WIDE].freeze
  TAGS = ["", "a", "A", "é", "É", "_1", "aé", *WIDE].freeze
  CONTENT = ["'", "''", '"', '""', "`", "\\", "\\\\", "\\'", '\\"', "$", "$$", "$a$", "$A$", "$É$", "--", "-- ", "#",
             "/*", "*/", "*", "/", "\n", "\r", "\0", " ", ",", "[", "]", "é", "¥", "\u00a0", "?", *WIDE,
             *["zq", " zq "] * 12].freeze
  PREFIXES = ["E", "e", "N", "n", "U&", "u&", "_utf8mb4", "_binary ", "text", "_latin1", *[""] * 10].freeze
  NUMBERS = %w[10110 -10110 +10110 .10110 1.10110 10110. 10110e1 1.e-10110 0e+10110 0x10110 0X10110f 0xa10110 0b10110
               0o10110 1_10110 x'010110' X'aa010110' b'10110' B'10110' true NULL $1 ?1 \\N].freeze
  GAPS = [" ", " ", " ", "  ", "", "\n", "\t", "\r", "\f", "\v"].freeze
  OPERATORS = ["||", "||", "||", "=", "-", "*", "/", "", "\n", "UESCAPE", "LIKE", "AND", "= ? OR"].freeze

  def initialize(random)
    @random = random
  end

  def next = "SELECT (#{gap}#{value}#{Array.new(@random.rand(3)) { operator + value }.join}#{gap}) FROM t"

  private

  def pick(list) = list.sample(random: @random)

  def content = Array.new(@random.rand(0..4)) { pick(CONTENT) }.join

  def gap = @random.rand(4).zero? ? comment : pick(GAPS)

  def operator
    words = @random.rand(12).zero? ? %w[IS DISTINCT FROM] : [pick(OPERATORS)]
    gap + words.map { _1 + gap }.join
  end

  def value
    case @random.rand(14)
    when 0..4 then "#{pick(PREFIXES)}'#{content}'"
    when 5 then "#{pick(PREFIXES)}\"#{content}\""
    when 6..7 then dollar_quoted(pick(TAGS))
    when 8 then pick(NUMBERS)
    when 9 then variable
    else column
    end
  end

  def dollar_quoted(tag) = "$#{tag}$#{content}#{"$#{tag.swapcase}$#{content}" if @random.rand(3).zero?}$#{tag}$"

  def variable = pick(["@", "$", ":", "#"]) + pick(["a", "a(#{pick(["'", '"', "--", "/*", "["])})", "`c'`", "é"])

  def column
    name = pick(COLUMNS)
    pick(["", "", "t."]) +
      pick([name, "\"#{name.gsub('"', '""')}\"", "`#{name.gsub("`", "``")}`", "[#{name}]", "U&\"#{name}\""])
  end

  def comment
    case @random.rand(6)
    when 0..1 then "/*#{pick(["", "", "", "+", "!", "M!", "!99999", "!50000 ", "M!999999 "])}#{content}*/"
    when 2 then "/*#{content}/*#{content}*/#{content}*/"
    when 3 then "##{content}\n"
    else "--#{pick(["", " ", " ", "\t", "\x7f", "\u00a0", "\x01"])}#{content}#{pick(["\n", "\n", "\r"])}"
    end
  end
end
