# frozen_string_literal: true

module Pf2c
  # Takes the values and comments out of a statement. Where the end of one depends on a setting of the server, all the
  # rest of the statement goes with it.
  module Sql
    MAX_BYTES = 2048
    # Lists of any length read the same, so that a profile holds few distinct statements.
    LISTS = { /\?(?: ?, ?\?)++/ => "?", /\(\?\)(?: ?, ?\(\?\))++/ => "(?)" }.freeze

    # Pieces of patterns, for bytes.
    LETTER = '[a-z_\x80-\xff]'
    WORD = "#{LETTER}[\\w$\\x80-\\xff]*+".freeze
    PREFIX = '(?:[ebxn]|u&|_\w++)'
    BOOLEAN = '(?:true|false)(?![\w$])'
    NUMBER = '(?:(?<=[\s(,=<>])-)?\.?\d(?:e[+-]\d|[\w.])*+'
    PLACEHOLDER = '[$?]\d++'
    BLOCK_COMMENT = '/\*(?!M?!)(?:(?!/\*|\*/).)*+(?:\*/|.*)|/\*.*'
    # The tags are the one thing here whose case matters.
    DOLLAR_QUOTED = "(?<tag>\\$(?:#{LETTER}[\\w\\x80-\\xff]*+)?\\$).*?(?:(?-i:\\k<tag>)|\\z)".freeze
    DOUBLE_QUOTED = '"(?:[^"]|"")*+"'
    BACKTICKED = "`[^`]*+`"
    # A driver turns a yen sign into a backslash for a connection in Shift JIS.
    BACKSLASH = '(?:\\\\|\xc2\xa5)'

    SQLITE_COMMENT = "--[^\\n]*+|#{BLOCK_COMMENT}".freeze
    # SQLite takes a name in double quotes for a string if no column has it, so only some places are safe.
    SQLITE_NAME = "(?<=\\.)#{DOUBLE_QUOTED}|#{DOUBLE_QUOTED}(?=\\.)|" \
                  "(?<=\\bSET )#{DOUBLE_QUOTED}(?: = \\?, #{DOUBLE_QUOTED})*+|" \
                  "(?<=FROM |JOIN |INTO |UPDATE |TABLE |\\bAS )(?<!DISTINCT FROM |VACUUM INTO )#{DOUBLE_QUOTED}".freeze
    # SQLITE_NAME would take what follows this FROM for a table, unless there is just one space between the words.
    SQLITE_DISTINCT_FROM = "DISTINCT(?! FROM )(?:\\s|#{SQLITE_COMMENT})++FROM \".*".freeze
    # A named parameter. One in Tcl's style, such as $a(it's), may hold a quote that opens nothing.
    SQLITE_PARAMETER = '[$@:#][\w$:\x80-\xff]*+(?:\(.*)?'
    # Whether "--" opens a comment here depends on the character set, and whether "[" quotes a name on the SQL mode.
    MYSQL_IN_DOUBT = '(?:--[\x80-\xff]|\[).*'

    class << self
      def without_values(sql, adapter)
        start, is_whole = readable_start(sql)
        text = start.b.gsub(pattern_for(adapter)) { Regexp.last_match(:comment) ? " " : "?" }.tr("\t\n\r", " ")
        text.squeeze!(" ")
        LISTS.each { |list, one| text.gsub!(list, one) } if text.include?(",")
        text.strip.force_encoding(Encoding::UTF_8).scrub << (is_whole ? "" : "...")
      end

      private

      # In UTF-8, since in Shift JIS, GBK or Big5 a character's second byte can look like a backtick or a backslash.
      # For the same reason it ends before any byte whose meaning is unknown.
      def readable_start(sql)
        text = sql.byteslice(0, MAX_BYTES).to_s.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
        start, unknown, _rest = text.partition("\uFFFD")
        [start, unknown.empty? && sql.bytesize <= MAX_BYTES]
      end

      def pattern_for(adapter)
        @patterns[adapter] ||= DIALECTS.find { |name, _| name.match?(adapter.to_s) }&.last || UNKNOWN
      end

      # A quote after a backslash may or may not end it.
      def string(quote) = "#{PREFIX}?#{quote}(?:(?!#{BACKSLASH}#{quote})[^#{quote}]|#{quote * 2})*+(?:#{quote}|.*)"

      # Each match skips what is kept, from where the last one ended, and is then one value or comment.
      def pattern(values:, names: "(?!)", comments: "(?!)")
        value = "#{values}|#{BOOLEAN}|#{PLACEHOLDER}|#{NUMBER}"
        kept = "[ ,()=*]++|#{names}|(?!#{comments}|#{value})(?:#{WORD}|.)"
        source = "\\G(?:#{kept})*+\\K(?:(?<comment>#{comments})|#{value})"
        Regexp.new(source, Regexp::IGNORECASE | Regexp::MULTILINE | Regexp::NOENCODING)
      end
    end

    DIALECTS = {
      /sqlite/i => pattern(names: "#{SQLITE_NAME}|#{BACKTICKED}|\\[[^\\]]*+\\]", comments: SQLITE_COMMENT,
                           values: "#{string("'")}|#{string('"')}|#{SQLITE_DISTINCT_FROM}|#{SQLITE_PARAMETER}|\\[.*"),
      /postg|cockroach|redshift/i => pattern(names: DOUBLE_QUOTED, comments: "--[^\\r\\n]*+|#{BLOCK_COMMENT}",
                                             values: "#{string("'")}|#{DOLLAR_QUOTED}|\".*"),
      /mysql|trilogy|maria/i => pattern(names: BACKTICKED,
                                        comments: "(?:--(?=[\\0- \\x7f])|#)[^\\n]*+|#{BLOCK_COMMENT}",
                                        values: "#{string("'")}|#{string('"')}|#{MYSQL_IN_DOUBT}")
    }.freeze
    UNKNOWN = pattern(values: "(?:#{PREFIX}?['\"`#]|\\$(?!\\d)|--|/\\*).*")

    @patterns = {}
  end
  private_constant :Sql
end
