"""Measured data: the log of a test, set against requirements or against a run.

readings   a column's values, with those that no sensor gave taken out
events     what a column of text says happened
log        a case's log as the rows, events and gaps that monitors take
diff       how a run differs from a log
"""
