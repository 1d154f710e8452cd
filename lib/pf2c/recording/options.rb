# frozen_string_literal: true

require_relative "../boot/engine"
require_relative "../output/formats"

module Pf2c
  # The options of one recording. A keyword or a flag beats a variable, which beats the file, which beats the default.
  # The table and the checks are in ext/pf2c/config.
  class Options
    TABLE = Native.option_table.to_h { |row| [row[:name], row.freeze] }.freeze
    OUTPUT = %i[out format rotate_s].freeze

    class << self
      def resolve(keywords, env: ENV, default_config: nil)
        chosen = merge([*from_variables(env), *keywords.map { |name, value| from_keyword(name, value) }])
        path = chosen[:config] || (default_config if default_config && File.exist?(default_config))
        new(merge([*defaults, path ? from_file(path.to_s) : {}, chosen]), keywords.compact.keys.map { _1.to_s.to_sym })
      end

      # What the flags give lands in `keywords`, ready for .resolve.
      def define_flags(parser, keywords, except: [])
        TABLE.each_value do |row|
          next if row[:flag].nil? || except.include?(row[:name])

          parser.on(*switches(row), help(row)) { |value| keywords.replace(merge([keywords, from_flag(row, value)])) }
        end
      end

      # The form that the parsers read back exactly.
      def text_of(value)
        case value
        when Hash then value.map { |key, text| "#{escape(key)}=#{escape(text)}" }.join(",")
        when Rational then value.to_f.to_s
        else value.to_s
        end
      end

      private

      def parse(source, name, text) = Native.parse_options(source, name, text, Formats::NAMES)

      # Labels merge key by key, and the sum is held to the same limits.
      def merge(layers)
        layers.reduce do |lower, higher|
          lower.merge(higher) do |name, low, high|
            name == :labels ? from_keyword(name, low.merge(high)).fetch(name) : high
          end
        end || {}
      end

      def defaults
        TABLE.filter_map { |name, row| (text = row[:default]) && parse(:keyword, name.to_s, text) } << { threads: :all }
      end

      def from_variables(env)
        env.filter_map { |name, text| parse(:variable, name, text) if text && name.b.start_with?("PF2C_") }
      end

      def from_file(path)
        name = path.b.match?(/[[:cntrl:]]/) ? path.inspect : path
        parse(:file, name, File.binread(path, Native::MAX_CONFIG_BYTES + 1) || "")
      rescue SystemCallError => e
        raise ArgumentError, "cannot read the config file #{name}: #{e.message.b[/.*?(?= [@-] |\z)/]}"
      end

      def from_keyword(name, value)
        row = TABLE[name.to_s.to_sym]
        return parse(:keyword, name.to_s, text_of(value)) unless row
        return {} if value.nil?

        case row[:kind]
        when :objects then { threads: threads_in(value) }
        when :path then from_path(row[:name], value)
        when :labels then parse(:keyword, name.to_s, text_of(expect(Hash, value, "labels must be a Hash")))
        else parse(:keyword, name.to_s, text_of(value))
        end
      end

      # A File and a Pathname both have #to_path and #write, but only the File is a stream.
      def from_path(name, value)
        stream = value.respond_to?(:write) && (value.respond_to?(:flush) || !value.respond_to?(:to_path))
        return { out: value } if stream && name == :out

        path = value.respond_to?(:to_path) ? value.to_path : value
        parse(:keyword, name.to_s, expect(String, path, "#{name} must be a path#{" or an IO" if name == :out}"))
      end

      def threads_in(value)
        return :all if [:all, "all"].include?(value)

        threads = value.is_a?(Enumerable) ? value.to_a : [value]
        raise ArgumentError, "threads is empty, so nothing would be sampled" if threads.empty?

        threads.map { expect(Thread, _1, "threads must be :all or a list of threads") }.uniq.freeze
      end

      def expect(type, value, rule)
        value.is_a?(type) ? value : raise(ArgumentError, "#{rule}, not #{value.inspect[/.{0,60}/]}")
      end

      def from_flag(row, value)
        value = [value.split("=", 2)].to_h if row[:kind] == :labels && value.include?("=")
        parse(:flag, row[:flag].to_s, text_of(value))
      rescue ArgumentError => e
        raise(::OptionParser::InvalidArgument.new.tap { _1.define_singleton_method(:message) { e.message } })
      end

      def switches(row)
        flag = row[:flag].to_s
        long = row[:kind] == :boolean ? flag.sub("--", "--[no-]") : "#{flag} #{row[:placeholder]}"
        [row[:short_flag], long].compact
      end

      def help(row) = row[:default].to_s.empty? ? row[:help] : "#{row[:help]} (default: #{row[:default]})"

      def escape(value) = utf8_bytes(value.to_s).gsub(/[%,=\s]/) { format("%%%02X", _1.ord) }

      # Text that cannot be transcoded, as under the C locale, may be UTF-8 already. The parser checks.
      def utf8_bytes(text)
        text.encode(Encoding::UTF_8).b
      rescue EncodingError
        text.b
      end
    end

    TABLE.each_key { |name| attr_reader name }

    def initialize(values, keywords)
      @values = values
      @keywords = keywords
      TABLE.each_key { |name| instance_variable_set(:"@#{name}", values[name]) }
      check_together
      freeze
    end

    def keyword?(name) = @keywords.include?(name)

    # For a recording beside the whole program's, whose output the variables and the file describe.
    def without_configured_output = Options.new(@values.except(*(OUTPUT - @keywords)), @keywords)

    # The variables that give another process these options.
    def to_env
      TABLE.values.select { _1[:handed_on] }.to_h { [_1[:variable].to_s, Options.text_of(public_send(_1[:name]))] }
    end

    private

    def check_together
      return unless heap_signal && heap_signal == toggle_signal

      raise ArgumentError, "heap_signal and toggle_signal cannot both be #{heap_signal}"
    end
  end
  private_constant :Options
end
