# frozen_string_literal: true

require_relative "../boot/linux_only"
require_relative "command"

module Pf2c
  module CLI
    class Report < Command
      BANNER = <<~TEXT
        Usage: pf2c report [options] FILE...

        Shows where the time or the memory went, or converts a profile.
        Several files are merged, and a directory stands for the profiles in it.
      TEXT
      GROUPS = %w[method function line file gem thread process class label].freeze
      MAX_GROUPS = 4
      BINARY_FORMATS = %i[msgpack pprof pf2prof].freeze
      FLAGS_OF_FORMATS = {
        group_by: ["--group-by", :text], method: ["--method", :text], markers: ["--markers", :text],
        limit: ["--limit", :text], sort: ["--sort", :text], json: ["--json", :text], base: ["--base", :html]
      }.freeze

      def run(argv)
        options = {} #: Hash[Symbol, untyped]
        paths = parse(argv, BANNER) { |parser| add_flags(parser, options) }
        path = options.delete(:output)
        format = @filter_flags.format = choose_format(options, path)
        check_flags(format, options)
        check_output(path, [*paths, *options[:base]])

        selection = select_from(load_model(paths))
        warn_if_nothing_matches(selection, said: format == :text)
        options = text_options(path).merge(resolve(options, selection))
        write_output(path) { |io| Formats.write(format, selection, io, options) }
        0
      end

      private

      def add_flags(parser, options)
        add_output_flags(parser, options)
        parser.separator "\nText:"
        parser.on("--group-by KEYS", "One table, by #{GROUPS[..-3].to_a.join(", ")},",
                  "class, label or label:KEY; or by several: line,class") { options[:group_by] = grouping(_1) }
        parser.on("--markers", "The markers by name, and the slowest of each") { options[:markers] = true }
        parser.on("--method NAME", "The callers, callees and hot lines of a method") { options[:method] = _1 }
        limit_flag(parser, options, "Every table, with this many rows, or all")
        sort_flag(parser, options)
        json_flag(parser, options)
        parser.separator "\nFilters:"
        filter_flags(parser)
      end

      def grouping(text)
        keys = Output.printable(text).split(",", -1)
        raise UsageError, "--group-by takes 1 to #{MAX_GROUPS} keys" unless keys.size.between?(1, MAX_GROUPS)
        raise UsageError, "name the label to combine with other keys: label:KEY" if keys.size > 1 && keys.any?("label")

        keys.grep_v(/\Alabel:./).each { |key| one_of(GROUPS, key, "grouping") }
        keys.join(",")
      end

      def add_output_flags(parser, options)
        names = Formats::NAMES.map(&:to_s)
        parser.on("-o", "--out FILE", "--output", "Write to FILE, in the format that its name stands for") do |path|
          options[:output] = path == "-" ? nil : path
        end
        parser.on("-f", "--format FORMAT", names.join(", ")) { options[:format] = one_of(names, _1, "format").to_sym }
        parser.on("--no-source", "Leave out the text of source files") { options[:source] = false }
        parser.on("--base FILE", "For html: a profile to compare with") { options[:base] = _1 }
      end

      def choose_format(options, path)
        name = path || redirect_name
        options[:gzip] = Output.new(name.to_s).gzip?
        format = options.delete(:format) || (Formats.for_name(name) unless options[:json]) || :text
        return format unless path.nil? && out.tty? && BINARY_FORMATS.include?(format)

        raise UsageError, "#{format} is a binary format; write it to a file with -o"
      end

      def check_flags(format, options)
        views = %i[method group_by markers].select { options[_1] }.map { FLAGS_OF_FORMATS.fetch(_1).first }
        raise UsageError, "give #{views[0]} or #{views[1]}, not both" if views.size > 1

        FLAGS_OF_FORMATS.each do |key, (flag, owner)|
          raise UsageError, "#{flag} is for the #{owner} format, not #{format}" if options[key] && format != owner
        end
      end

      # Refuses to write over an input, because a report holds less than the profile does.
      def check_output(path, inputs)
        return unless path && File.file?(path)
        return if inputs.flat_map { Loader.files_of(_1) }.none? { |input| File.identical?(input, path) }

        raise UsageError, "#{Output.printable(path)} is a profile to read; write the report to another file"
      end

      # The name of the file that the shell has made standard output. Without /proc it is looked for in this folder.
      def redirect_name
        file = out
        return unless file.is_a?(IO) && file.stat.file?
        return File.readlink("/proc/self/fd/#{file.fileno}") if LinuxOnly.available?

        Dir.each_child(".").find { File.identical?(file, _1) }
      rescue SystemCallError
        nil
      end

      def resolve(options, selection)
        options[:base] &&= selection_of(options[:base])
        name = options[:method]
        name ? options.merge(methods: methods_named(selection.model, Output.printable(name))) : options
      end

      def methods_named(model, wanted)
        names = model.frames.map(&:first).uniq
        chosen = nearest_names(names, wanted).to_set
        raise Error, "the profile has no method \"#{wanted}\"#{Spelling.hint(wanted, names)}" if chosen.empty?

        Filter.frame_flags(model) { |name, _file| chosen.include?(name) }
      end

      # The whole name, else the part after the class, else any part.
      def nearest_names(names, wanted)
        return [wanted] if names.include?(wanted)

        found = names.select { |name| name.end_with?("##{wanted}", ".#{wanted}", "::#{wanted}") }
        found.empty? ? names.select { |name| name.include?(wanted) } : found
      end
    end
  end
end
