# frozen_string_literal: true

module Pf2c
  # Takes the values and comments out of a statement. Where the end of one depends on a setting of the server, all the
  # rest of the statement goes with it.
  module Sql
    MAX_BYTES = 2048
    MAX_CACHED = 512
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
    DOLLAR_QUOTED = "(?<tag>\\$(?:#{LETTER}[\\w\\x80-\\xff]*+)?\\$).*?(?:\\k<tag>|\\z)".freeze
    DOUBLE_QUOTED = '"(?:[^"]|"")*+"'
    BACKTICKED = "`[^`]*+`"
    # SQLite takes a name in double quotes for a string if no column has it, so only some places are safe.
    SQLITE_NAME = "(?<=\\.)#{DOUBLE_QUOTED}|#{DOUBLE_QUOTED}(?=\\.| = \\?)|" \
                  "(?<=FROM |JOIN |INTO |UPDATE |TABLE |\\bAS )(?<!DISTINCT FROM )#{DOUBLE_QUOTED}".freeze

    class << self
      def without_values(sql, adapter)
        return scrub(sql.byteslice(0, MAX_BYTES).to_s, adapter) << "..." if sql.bytesize > MAX_BYTES

        cache = (@caches[adapter] ||= {})
        cache.clear if cache.size >= MAX_CACHED
        cache[sql] ||= scrub(sql, adapter).freeze
      end

      private

      def scrub(sql, adapter)
        text = sql.b.gsub(pattern_for(adapter)) { Regexp.last_match(:comment) ? " " : "?" }.tr("\t\n\r", " ")
        text.squeeze!(" ")
        LISTS.each { |list, one| text.gsub!(list, one) } if text.include?(",")
        text.strip.force_encoding(Encoding::UTF_8).scrub
      end

      def pattern_for(adapter)
        @patterns[adapter] ||= DIALECTS.find { |name, _| name.match?(adapter.to_s) }&.last || UNKNOWN
      end

      # A quote after a backslash may or may not end it.
      def string(quote) = "#{PREFIX}?#{quote}(?:[^#{quote}\\\\]|#{quote * 2}|\\\\(?!#{quote}))*+(?:#{quote}|.*)"

      # Each match skips what is kept, from where the last one ended, and is then one value or comment.
      def pattern(values:, names: "(?!)", comments: "(?!)")
        value = "#{values}|#{BOOLEAN}|#{PLACEHOLDER}|#{NUMBER}"
        kept = "[ ,()=*]++|(?!#{PREFIX}['\"]|#{BOOLEAN})#{WORD}|#{names}|(?!#{comments}|#{value})."
        source = "\\G(?:#{kept})*+\\K(?:(?<comment>#{comments})|#{value})"
        Regexp.new(source, Regexp::IGNORECASE | Regexp::MULTILINE | Regexp::NOENCODING)
      end
    end

    DIALECTS = {
      /sqlite/i => pattern(names: "#{SQLITE_NAME}|#{BACKTICKED}|\\[[^\\]]*+\\]",
                           comments: "--[^\\n]*+|#{BLOCK_COMMENT}", values: "#{string("'")}|#{string('"')}"),
      /postg|cockroach|redshift/i => pattern(names: DOUBLE_QUOTED, comments: "--[^\\r\\n]*+|#{BLOCK_COMMENT}",
                                             values: "#{string("'")}|#{DOLLAR_QUOTED}|\".*"),
      /mysql|trilogy|maria/i => pattern(names: BACKTICKED, comments: "(?:--(?=[\\0- ])|#)[^\\n]*+|#{BLOCK_COMMENT}",
                                        values: "#{string("'")}|#{string('"')}")
    }.freeze
    UNKNOWN = pattern(values: "(?:#{PREFIX}?['\"`#]|\\$(?!\\d)|--|/\\*).*")

    @caches = {}
    @patterns = {}
  end
  private_constant :Sql
end
