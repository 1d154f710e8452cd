# frozen_string_literal: true

require "tsort"

# Checks that the C code under a directory keeps to its layers. A module is the .c and .h files of one base name.
class IncludeRules
  # Folders that build on the files at the top of their wing.
  ABOVE = { "engine" => %w[engine/attach], "binding" => %w[binding/attach binding/units] }.freeze
  # Each wing's folders. One may include those before it; the files at the top of the wing come after these.
  WINGS = {
    "core" => %w[base config profile timeline answer diff store],
    "reader" => %w[export report top compare findings why answers heap threads],
    "engine" => %w[os unwind symbols hooks recording cruby live sampler portable drain sources heapdump posix],
    "perf" => [],
    "binding" => []
  }.to_h { |wing, folders| [wing, [*folders.map { "#{wing}/#{_1}" }, wing, *ABOVE[wing]]] }.freeze
  FOLDERS = WINGS.values.flatten.freeze
  MOST_MODULES = 24
  # Its files define other modules' functions again, for the build that leaves those out.
  STAND_INS = "engine/posix/"

  # What to look for, and the folders that may have it.
  CONFINED = {
    %r{(?<=include )[<"]ruby(?:\.h|/[\w/.]+)[>"]} =>
      %w[binding binding/units engine/cruby engine/sources engine/heapdump],
    %r{<ruby/version\.h>|\bRUBY_API_VERSION\w*} => %w[engine/cruby],
    %r{<(?:linux/[\w/.]+|sys/syscall\.h)>} =>
      FOLDERS.grep_v(%r{\A(?:core|reader|engine/(?:recording|cruby|live|sampler|portable|drain|sources|posix))\b})
  }.freeze

  STRING_OR_COMMENT = %r{("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])')|/\*.*?\*/|//[^\n]*}m
  DEFINITION = /^(?!static)\w[^;(){}]*\b(pf2c_\w+)\([^;{]*\)\s*\{/

  def initialize(root)
    @code = Dir.glob("**/*.{c,h}", base: root).to_h do |file|
      [file, File.read(File.join(root, file), encoding: "UTF-8").gsub(STRING_OR_COMMENT, '\1')]
    end
  end

  # One line for each broken rule.
  def faults = folder_faults + direction_faults + confinement_faults + cycle_faults + fork_faults

  private

  def module_of(file) = file.sub(/\.[ch]\z/, "")

  # A name without a folder is that of a neighbour.
  def includes_of(file)
    @code[file].scan(/^\s*#\s*include\s+"([^"]+)"/).flatten.map do |name|
      beside = File.absolute_path(name, "/#{File.dirname(file)}").delete_prefix("/")
      @code.key?(beside) ? beside : name
    end
  end

  def folder_faults
    @code.keys.map { module_of(_1) }.uniq.group_by { File.dirname(_1) }.filter_map do |folder, modules|
      next "#{folder}/: an unknown folder" unless FOLDERS.include?(folder)

      "#{folder}/: #{modules.size} modules, and #{MOST_MODULES} is the most" if modules.size > MOST_MODULES
    end
  end

  def visible_from(folder)
    wing = folder[/\A\w*/]
    return FOLDERS if wing == "binding"

    own = WINGS[wing].first(WINGS[wing].index(folder) + 1)
    wing == "core" ? own : WINGS["core"] + own
  end

  def direction_faults
    @code.keys.select { FOLDERS.include?(File.dirname(_1)) }.flat_map do |file|
      visible = visible_from(File.dirname(file))
      includes_of(file).reject { visible.include?(File.dirname(_1)) }.map { "#{file}: may not include #{_1}" }
    end
  end

  def confinement_faults
    @code.flat_map do |file, code|
      patterns = CONFINED.reject { |_, folders| folders.include?(File.dirname(file)) }.keys
      patterns.flat_map { code.scan(_1) }.uniq.map { "#{file}: may not use #{_1}" }
    end
  end

  # Each function's name, with its file.
  def definitions
    @code.reject { |file, _| file.start_with?(STAND_INS) }
         .flat_map { |file, code| code.scan(DEFINITION).map { [_1.first, file] } }
  end

  # Calls count as includes do, since a shared header would otherwise hide two modules that call each other.
  def dependencies
    homes = definitions.group_by(&:first)
    @code.each_with_object(Hash.new([].freeze)) do |(file, code), needs|
      names = code.lines.grep(/\A\s/).join.scan(/\bpf2c_\w+/).uniq
      called = names.flat_map { homes.fetch(_1, []).map(&:last) }
      needs[module_of(file)] |= (includes_of(file) + called).map { module_of(_1) }
    end
  end

  def cycle_faults
    needs = dependencies
    knots = TSort.strongly_connected_components(needs.method(:each_key), ->(name, &visit) { needs[name].each(&visit) })
    knots.reject(&:one?).map do |knot|
      links = knot.sort.map { |name| "\n  #{name} -> #{((needs[name] & knot) - [name]).sort.join(", ")}" }
      "a cycle of includes or calls:#{links.join}"
    end
  end

  def fork_faults
    files = @code.select { |_, code| code.match?(/\bpthread_atfork\s*\(/) }.keys
    files.one? ? [] : ["pthread_atfork must be in exactly one file, but is in #{files.size}: #{files.join(", ")}"]
  end
end
