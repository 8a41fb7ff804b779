"""The Systems Modeling API: a commit's elements in, verdicts out.

graph, standard, snapshot    elements as JSON, the library's ids, and the file that keeps a commit
expressions, reader          JSON -> the elements that the text parser builds
verdicts                     results -> the changes of a commit
client                       HTTP; nothing else here uses the network
"""
